package demo;

/** Spends its time in one compiled loop with an inlined method, and says "ready" once it is warm. */
public class Sum {
	static int weight(int sum, int value) {
		return sum * 31 + value; // the inlined line
	}

	static int total(int[] values) {
		int sum = 0;
		for (int i = 0; i < values.length; i++)
			sum = weight(sum, values[i]) ^ (sum >>> 7); // the calling line
		return sum;
	}

	static long total(long[] values) {
		long sum = 0;
		for (long value : values)
			sum = sum * 33 + value;
		return sum;
	}

	static volatile long sink;

	/** With an argument, it also calls the overload. */
	public static void main(String[] arguments) {
		int[] values = new int[20000], few = new int[50];
		long[] others = new long[20000];
		for (int i = 0; i < 200000; i++)
			sink = total(few);
		long start = System.nanoTime();
		for (boolean isReady = false; System.nanoTime() - start < 120000000000L;) {
			sink = total(values);
			if (arguments.length > 0)
				sink = total(others);
			if (!isReady && System.nanoTime() - start > 300000000L) {
				isReady = true;
				// Printing compiled code, JDK 11 leaves its last line open.
				System.out.println("\nready");
			}
		}
	}
}
