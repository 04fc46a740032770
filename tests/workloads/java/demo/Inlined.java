package demo;

/** Spends its time in a method that is inlined in its caller, as a JMH benchmark is in its stub. */
public class Inlined {
	static volatile long sink;

	/** The loop counts a long by a varying step, so that it keeps its safepoint poll and with it a scope. */
	static long benchmark(long limit) {
		long sum = 0;
		for (long i = 0; i < limit; i += 1 + (sum & 1))
			sum = sum * 31 + i;
		return sum;
	}

	static void stub(long limit) {
		sink = benchmark(limit);
	}

	public static void main(String[] arguments) {
		long start = System.nanoTime();
		while (System.nanoTime() - start < 300000000L)
			stub(20);
		System.out.println("ready");
		while (System.nanoTime() - start < 120000000000L)
			stub(2000);
	}
}
