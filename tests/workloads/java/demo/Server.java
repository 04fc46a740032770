package demo;

import java.util.concurrent.locks.LockSupport;

/** Has 100 threads that wait and one that works, and says "ready" once it is warm. */
public class Server {
	static final long LIFETIME_NS = 900000000000L;

	public static void main(String[] arguments) {
		for (int i = 0; i < 100; i++) {
			Thread idle = new Thread(() -> LockSupport.parkNanos(LIFETIME_NS), "idle-" + i);
			idle.setDaemon(true);
			idle.start();
		}
		int[] values = new int[20000], few = new int[50];
		for (int i = 0; i < 200000; i++)
			Sum.sink = Sum.total(few);
		System.out.println("ready");
		for (long start = System.nanoTime(); System.nanoTime() - start < LIFETIME_NS;)
			Sum.sink = Sum.total(values);
	}
}
