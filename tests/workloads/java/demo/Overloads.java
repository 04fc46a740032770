package demo;

import java.util.function.LongUnaryOperator;

/** Methods that a diff must tell apart or line up. The argument says which overload of work() runs. */
public class Overloads {
	static volatile long sink;

	static long work(long s) {
		for (int i = 0; i < 1000; i++)
			s = s * 6364136223846793005L + (s >> 7);
		return s;
	}

	static long work(int s) {
		for (int i = 0; i < 1000; i++)
			s = s * 1664525 + (s >> 7);
		return s;
	}

	static long step(long s) {
		for (long i = 0; i < 500; i++)
			s = s * 31 + (s >> 9);
		return s;
	}

	static long walk(long s) {
		return step(step(s));
	}

	/** It has no safepoint, so by default the JVM records nothing of an inlined copy. */
	static long tiny(long s) {
		return (s * s + (s >> 7)) * (s >>> 40 | 3) + 0x123456789abcdefL;
	}

	static long repeat(long s) {
		for (int i = 0; i < 200; i++)
			s = tiny(s);
		return s;
	}

	public static void main(String[] args) {
		boolean takesLongs = args[0].equals("long");
		LongUnaryOperator shuffle = s -> {
			for (int i = 0; i < 1000; i++)
				s = (s ^ s << 13) + (s >> 3);
			return s;
		};
		for (long round = 0;; round++) {
			if (round == 30000)
				System.out.println("ready");
			long s = shuffle.applyAsLong(walk(repeat(sink)));
			sink = takesLongs ? work(s) : work((int)s);
		}
	}
}
