package demo;

import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Threads whose names the kernel cuts alike, each waiting in another way. One alternates between work and sleep. */
public class Waits {
	static final Object HELD = new Object(), AWAITED = new Object(), NOTIFIED = new Object();
	static volatile long sink;

	interface Action {
		void run() throws Exception;
	}

	static Thread start(String name, Action action) {
		Thread thread = new Thread(() -> {
			try {
				action.run();
			} catch (Exception unexpected) {
				throw new IllegalStateException(unexpected);
			}
		}, name);
		thread.start();
		return thread;
	}

	static void block() {
		synchronized (HELD) {
			sink++;
		}
	}

	static void await(Object monitor, long timeout) throws InterruptedException {
		synchronized (monitor) {
			monitor.wait(timeout);
		}
	}

	static void latch() throws InterruptedException {
		new CountDownLatch(1).await();
	}

	static void park() {
		for (;;)
			LockSupport.parkNanos(1000000000000L);
	}

	static void accept() throws Exception {
		new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
	}

	static void compute() {
		for (long end = System.nanoTime() + 2000000; System.nanoTime() < end;)
			sink++;
	}

	static void nap() throws InterruptedException {
		Thread.sleep(4);
	}

	static void alternate() throws InterruptedException {
		for (;;) {
			compute();
			nap();
		}
	}

	static void reach(Thread thread, Thread.State state) throws InterruptedException {
		while (thread.getState() != state)
			Thread.sleep(1);
	}

	public static void main(String[] arguments) throws Exception {
		Thread notified = start("waiting-thread-notified", () -> await(NOTIFIED, 0));
		reach(notified, Thread.State.WAITING);
		synchronized (HELD) {
			synchronized (NOTIFIED) {
				NOTIFIED.notify();
				reach(start("waiting-thread-1", Waits::block), Thread.State.BLOCKED);
				reach(start("waiting-thread-10", () -> await(AWAITED, 0)), Thread.State.WAITING);
				reach(start("waiting-thread-timed", () -> await(AWAITED, 1000000)),
				      Thread.State.TIMED_WAITING);
				reach(start("waiting-thread-latch", Waits::latch), Thread.State.WAITING);
				reach(start("waiting-thread-parked", Waits::park), Thread.State.TIMED_WAITING);
				start("waiting-thread-socket", Waits::accept);
				start("a thread that alternates", Waits::alternate);
				System.out.println("ready");
				Thread.sleep(1000000);
			}
		}
	}
}
