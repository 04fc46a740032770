import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Virtual threads that compute and yield under a few frames, so that most of their stacks are partly frozen. Each kind
 * has a name and a leaf method of its own. With the argument "garbage" they also keep the collector busy.
 */
public class Virtual {
	static volatile long sink;
	static volatile Object garbage;
	static boolean makesGarbage;

	static long price(long hash) {
		for (int i = 0; i < 20000; i++)
			hash = hash * 31 + (hash >>> 7);
		return hash;
	}

	static long rank(long hash) {
		for (int i = 0; i < 20000; i++)
			hash = hash * 33 + (hash >>> 5);
		return hash;
	}

	/** Has more arguments than there are registers for, so some lie between its frame and its caller's. */
	static long query(boolean isCheckout, long a, long b, long c, long d, long e, long f, long g, long h) {
		if (a % 4 == 0)
			LockSupport.parkNanos(20000);
		else
			Thread.yield();
		if (makesGarbage)
			garbage = new int[8192];
		long seed = a + b + c + d + e + f + g + h;
		return isCheckout ? price(seed) : rank(seed);
	}

	static void service(boolean isCheckout, int depth) {
		if (depth > 0)
			service(isCheckout, depth - 1);
		sink += query(isCheckout, depth, sink, 2, 3, 4, 5, 6, 7);
	}

	static void serve(boolean isCheckout, CountDownLatch warm) {
		for (int round = 0;; round++) {
			service(isCheckout, round % 40);
			if (round == 10)
				warm.countDown();
		}
	}

	public static void main(String[] arguments) throws InterruptedException {
		makesGarbage = arguments.length > 0;
		CountDownLatch warm = new CountDownLatch(4);
		for (int i = 0; i < 2; i++) {
			Thread.ofVirtual().name("checkout-" + i).start(() -> serve(true, warm));
			Thread.ofVirtual().name("search-" + i).start(() -> serve(false, warm));
		}
		warm.await();
		System.out.println("ready");
		Thread.sleep(120000);
	}
}
