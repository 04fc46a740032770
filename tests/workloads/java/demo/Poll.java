package demo;

/** Spends its time in an inlined loop that has a safepoint poll, and is followed by a call from another line. */
public class Poll {
	static volatile long sink;

	static long spin(long x) {
		while ((x & 1023) != 0)
			x = x * 5 + 1; // the back edge, and so the poll
		return x;
	}

	static void publish(long x) {
		sink = x;
	}

	static void step() {
		publish(spin(sink + 1));
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 100000000; i++) {
			step();
			if (i == 30000)
				System.out.println("ready");
		}
	}
}
