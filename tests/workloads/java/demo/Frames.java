package demo;

import java.util.concurrent.CountDownLatch;

/**
 * Runs code whose frames are hard to unwind. Each argument names a kind of work, which gets a thread of that name, and
 * every stack of such a thread goes Frames::loop, Frames::outer, Frames::middle, and then the method of that name.
 */
public class Frames {
	interface First {}

	interface Second {}

	static class Both implements First, Second, Runnable, Cloneable {
		public void run() {
		}
	}

	static class Node { Node next; }

	static volatile double sink;
	static volatile Object both = new Both();
	static final int[] numbers = new int[100000];
	static final byte[] from = new byte[4096], to = new byte[4096];
	static final Node[] nodes = new Node[50000];

	/** JDK 8 pushes x87 operands, and all registers around the call that handles large arguments. */
	static void trig() {
		for (int i = 1; i < 100; i++)
			sink += Math.sin(i) + Math.pow(i, 1.3) + Math.log(i) + Math.exp(i / 999.0);
	}

	static final RuntimeException failure = new IllegalStateException();

	static int thrower(int depth) {
		if (depth == 0)
			throw failure;
		return thrower(depth - 1) + 1;
	}

	static void exceptions() {
		try {
			thrower(8);
		} catch (IllegalStateException expected) {
			sink++;
		}
	}

	/** The JVM copies with assembly whose symbols have no size, and that has no unwind table. */
	static void cloning() {
		sink += numbers.clone().length;
	}

	/** Tests for two interfaces in turn miss the class's cache of one, and so take the slow subtype check. */
	static void subtypes() {
		for (int i = 0; i < 100; i++)
			sink += (both instanceof First ? 1 : 0) + (both instanceof Second ? 1 : 0);
	}

	static void copying() {
		System.arraycopy(from, 0, to, 0, 4000 + ((int)sink & 7));
	}

	/** Keeps the collector marking and moving, so that barriers take their slow paths. */
	static void barriers() {
		for (int i = 0; i < nodes.length; i += 7) {
			Node node = new Node();
			node.next = nodes[i * 31 % nodes.length];
			if (node.next != null)
				node.next.next = null;
			nodes[i] = node;
			both = i % 64 == 0 ? new Both() : both;
		}
	}

	static void middle(String kind) {
		switch (kind) {
		case "trig":
			trig();
			break;
		case "exceptions":
			exceptions();
			break;
		case "cloning":
			cloning();
			break;
		case "subtypes":
			subtypes();
			break;
		case "copying":
			copying();
			break;
		default:
			barriers();
		}
	}

	static void outer(String kind) {
		for (int i = 0; i < 10; i++)
			middle(kind);
	}

	static void loop(String kind, CountDownLatch started) {
		started.countDown();
		for (long start = System.nanoTime(); System.nanoTime() - start < 120000000000L;)
			outer(kind);
	}

	public static void main(String[] kinds) throws InterruptedException {
		CountDownLatch started = new CountDownLatch(kinds.length);
		for (String kind : kinds)
			new Thread(() -> loop(kind, started), kind).start();
		started.await();
		System.out.println("ready");
	}
}
