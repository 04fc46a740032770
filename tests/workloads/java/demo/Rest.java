package demo;

import java.util.concurrent.locks.LockSupport;

/** Threads at rest in each of Java's ways. The argument is how many more to park. */
public class Rest {
	static final Object HELD = new Object(), AWAITED = new Object();

	static void sleep() throws InterruptedException {
		synchronized (HELD) {
			start("a thread that is blocked", Rest::block);
			Thread.sleep(120000);
		}
	}

	static void block() {
		synchronized (HELD) {
			System.exit(0);
		}
	}

	static void await() throws InterruptedException {
		synchronized (AWAITED) {
			AWAITED.wait();
		}
	}

	/** Compiled, with an inlined callee, by the time that it parks. */
	static int parkAtLast(int round) {
		LockSupport.parkNanos(round < 30000 ? 0 : 120000000000L);
		return round + 1;
	}

	interface Action {
		void run() throws InterruptedException;
	}

	static Thread start(String name, Action action) {
		Thread thread = new Thread(() -> {
			try {
				action.run();
			} catch (InterruptedException unexpected) {
				throw new IllegalStateException(unexpected);
			}
		}, name);
		thread.start();
		return thread;
	}

	public static void main(String[] arguments) throws InterruptedException {
		start("a thread that sleeps", Rest::sleep);
		start("a thread that waits \u00e9\u540d", Rest::await);
		start("a thread that is parked", () -> {
			for (int round = 0; round >= 0;)
				round = parkAtLast(round);
		});
		for (int i = Integer.parseInt(arguments[0]); i > 0; i--)
			start("one of many " + i, LockSupport::park);
		for (Thread thread : Thread.getAllStackTraces().keySet())
			while (thread.getName().startsWith("a thread") && thread.getState() == Thread.State.RUNNABLE)
				Thread.sleep(10);
		System.out.println("ready");
		await();
	}
}
