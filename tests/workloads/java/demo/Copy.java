package demo;

/** Spends its time in an arraycopy stub. The next PcDesc after the call is that of a method which never copies. */
public class Copy {
	static byte[] from = new byte[1 << 16], to = new byte[1 << 16];
	static int counter;

	static void copies(int length) {
		System.arraycopy(from, 0, to, 0, length);
	}

	static void neverCopies() {
		tiny();
	}

	static void tiny() {
		counter++;
	}

	static void step(int length) {
		copies(length);
		neverCopies();
	}

	public static void main(String[] arguments) {
		for (int i = 0; i < 200000; i++)
			step(i & 63);
		System.out.println("ready");
		for (int i = 0; i < 100000000; i++)
			step(60000 + (i & 63));
	}
}
