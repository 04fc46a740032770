// A loop that Mono and .NET compile.
class HotLoop
{
    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    static int Work(int s)
    {
        for (int i = 0; i < 100000; i++)
            s = (s * 31 + i) & 0xffff;
        return s;
    }

    static void Main()
    {
        int s = Work(1);
        System.Console.WriteLine("ready");
        while (s >= 0)
            s = Work(s);
    }
}
