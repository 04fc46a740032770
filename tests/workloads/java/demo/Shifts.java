package demo;

import java.io.File;
import java.util.ArrayList;
import java.util.List;

/**
 * Threads that come, go and are renamed, while collections move their objects. Step N waits for the file stepN, in
 * the directory that the argument gives.
 */
public class Shifts {
	static volatile Object sink;
	static String directory;

	static void workUntil(int step) {
		while (!new File(directory, "step" + step).exists())
			sink = new byte[1000];
	}

	static void rest() {
		try {
			Thread.sleep(1000000);
		} catch (InterruptedException unexpected) {
			throw new IllegalStateException(unexpected);
		}
	}

	public static void main(String[] arguments) throws InterruptedException {
		directory = arguments[0];
		/* Garbage between the threads' objects makes their pages worth emptying. */
		List<byte[]> garbage = new ArrayList<>();
		for (int i = 0; i < 20; i++) {
			Thread resting = new Thread(Shifts::rest, "a resting thread, number " + i);
			resting.setDaemon(true);
			resting.start();
			for (int j = 0; j < 300; j++)
				garbage.add(new byte[1000]);
		}
		/* It must first grow old with them, since a full collection brings every other reference up to date. */
		System.gc();
		garbage.clear();
		System.gc();
		System.out.println("ready");

		Thread early = new Thread(() -> workUntil(1), "a worker that ends early");
		early.start();
		early.join();
		Thread renamed = new Thread(() -> workUntil(3), "a worker with its first name");
		renamed.start();
		workUntil(2);
		renamed.setName("a worker with its second name");
		renamed.join();
	}
}
