package demo;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.function.IntUnaryOperator;

/**
 * Defines, runs and throws away one class after another, so that compiled code keeps being freed and its place taken.
 * Each class runs on a thread that has the class's number as its name, which tells a right sample from a wrong one.
 */
public class Churn {
	public static class Work00000 implements IntUnaryOperator {
		public int applyAsInt(int rounds) {
			int value = 1;
			for (int i = 0; i < rounds; i++)
				value = value * 31 + (i ^ value >>> 3);
			return value;
		}
	}

	static class Loader extends ClassLoader {
		Class<?> define(byte[] bytes) {
			return defineClass(null, bytes, 0, bytes.length);
		}
	}

	public static void main(String[] arguments) throws Exception {
		byte[] original = Files.readAllBytes(Paths.get(arguments[0], "demo", "Churn$Work00000.class"));
		String template = new String(original, StandardCharsets.ISO_8859_1);
		System.out.println("ready");
		for (int number = 1; number < 20000; number++) {
			String name = String.format("Work%05d", number);
			byte[] bytes = template.replace("Work00000", name).getBytes(StandardCharsets.ISO_8859_1);
			IntUnaryOperator work =
				(IntUnaryOperator) new Loader().define(bytes).getConstructor().newInstance();
			int calls = 300 + number % 7 * 1000;
			Thread thread = new Thread(() -> {
				for (int i = 0; i < calls; i++)
					work.applyAsInt(i < 290 ? 50 : 2000);
			}, name);
			thread.start();
			thread.join();
			if (number % 3 == 0)
				System.gc();
		}
	}
}
