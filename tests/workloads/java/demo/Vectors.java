package demo;

/** A loop that C2 vectorises. */
public class Vectors {
	static void add(int[] to, int[] from) {
		for (int i = 0; i < to.length; i++)
			to[i] += from[i];
	}

	public static void main(String[] arguments) {
		int[] to = new int[4000], from = new int[4000];
		long end = System.nanoTime() + 120_000_000_000L;
		for (int round = 0; System.nanoTime() < end; round++) {
			add(to, from);
			if (round == 2000)
				System.out.println("ready");
		}
	}
}
