package demo;

import java.util.function.IntSupplier;

/** One hot method with a constant and a bytecode of each kind. It allocates next to nothing. */
public class Constants {
	interface Shape {
		int area();
	}

	static final class Square implements Shape {
		int side = 3;
		public int area() {
			return side * side;
		}
	}

	static final Object LOCK = new StringBuilder();
	static final String SECRET = System.getenv("SECRET");
	static volatile Object sink;
	static volatile double ratio = 3;
	static volatile Object shape = new Square();
	static volatile int result;

	static void keep(Object value) {
		sink = value;
	}

	static void keep(double value) {
		ratio = value;
	}

	static int work(int i) {
		keep(LOCK);
		keep(SECRET);
		keep("a literal");
		keep(String[].class);
		keep(ratio * 0.375 + 1.5);
		IntSupplier supplier = Constants::seven;
		keep(supplier);
		switch (i) {
		case 1:
		case 1000:
		case 100000:
			i += 1000;
		}
		return ((Shape)shape).area() + i;
	}

	static int seven() {
		return 7;
	}

	public static void main(String[] args) {
		for (int i = 0; i < 20000; i++)
			result = work(i);
		System.out.println("ready");
		while (true)
			result = work(result & 0xfff);
	}
}
