package demo;

import java.nio.file.Files;
import java.nio.file.Paths;

/** Loads a class, runs it until it is compiled and unloads it, over and over. Its argument is the class path. */
public class Unload extends ClassLoader {
	public static volatile long sink;

	public static class Job implements Runnable {
		static long loop(int count) {
			long x = count;
			for (int i = 0; i < count; i++)
				x = x * 31 + (x >>> 7);
			return x;
		}

		public void run() {
			for (int i = 0; i < 1500; i++)
				sink = loop(10000);
		}
	}

	public static void main(String[] arguments) throws Exception {
		byte[] code = Files.readAllBytes(Paths.get(arguments[0], "demo", "Unload$Job.class"));
		for (int i = 0; i < 20; i++) {
			Thread thread = new Thread((Runnable) new Unload()
							   .defineClass(null, code, 0, code.length)
							   .getConstructor()
							   .newInstance());
			thread.start();
			thread.join();
			thread = null;
			System.gc();
		}
	}
}
