import java.io.IOException;
import java.util.Arrays;

/** As pause.c. */
public class Pause {
	static long medianGap(long[] gaps, long nanoseconds) {
		int count = 0;
		for (long last = System.nanoTime(), end = last + nanoseconds; last < end && count < gaps.length;) {
			long now = System.nanoTime();
			if (now - last > 1000)
				gaps[count++] = now - last;
			last = now;
		}
		Arrays.sort(gaps, 0, count);
		return gaps[count / 2];
	}

	public static void main(String[] arguments) throws IOException {
		long[] gaps = new long[100000];
		for (int i = 0; i < 500; i++)
			medianGap(gaps, 1000000);
		System.out.println("ready");
		while (System.in.read() >= 0)
			System.out.println(medianGap(gaps, 50000000));
	}
}
