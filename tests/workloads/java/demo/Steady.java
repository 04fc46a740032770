package demo;

/** A short program that spends its time in one compiled method, whose caller stays in the interpreter. */
public class Steady {
	static volatile long sink;

	static void work() {
		long x = sink;
		for (int i = 0; i < 20000; i++)
			x = x * 6364136223846793005L + (x >>> 13);
		sink = x;
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 10000; i++)
			work();
	}
}
