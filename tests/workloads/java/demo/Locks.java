package demo;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * Threads that are stuck on each kind of lock, some of them in deadlocks. With the argument "busy", threads that fight
 * over locks but never deadlock.
 */
public class Locks {
	static final class Account {}

	static final List<Thread> STUCK = new ArrayList<>();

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
		STUCK.add(thread);
		return thread;
	}

	static void rest() {
		for (;;)
			LockSupport.park();
	}

	static void holding(Object lock, Action action) throws InterruptedException {
		if (lock instanceof Lock) {
			((Lock)lock).lock();
			action.run();
			((Lock)lock).unlock();
			return;
		}
		synchronized (lock) {
			action.run();
		}
	}

	/** One thread for each lock, which takes that lock and then the next. */
	static void deadlock(String name, Object... locks) {
		Phaser allHold = new Phaser(locks.length + 1);
		for (int i = 0; i < locks.length; i++) {
			Object first = locks[i], second = locks[(i + 1) % locks.length];
			start("lock " + name + " " + i, () -> holding(first, () -> {
				      allHold.arrive();
				      while (allHold.getPhase() == 0)
					      Thread.yield();
				      holding(second, Locks::rest);
			      }));
		}
		allHold.arriveAndAwaitAdvance();
	}

	static void settle() throws InterruptedException {
		for (Thread thread : STUCK)
			while (thread.getState() == Thread.State.RUNNABLE)
				Thread.sleep(5);
	}

	static void getStuck() throws InterruptedException {
		deadlock("monitors", new Account(), new int[0]);
		deadlock("synchronizers", new ReentrantLock(), new ReentrantReadWriteLock().writeLock());
		deadlock("mixed", new Account(), new ReentrantLock(true), Account.class);

		Object held = new Account(), signal = new Account(), notified = new Account();
		Lock timed = new ReentrantLock(), abandoned = new ReentrantLock();
		start("lock waiter", () -> holding(signal, signal::wait));
		start("lock notified", () -> holding(notified, notified::wait));
		start("lock latch", () -> new CountDownLatch(1).await());
		start("leaver", abandoned::lock).join();
		settle();
		start("lock holder", () -> holding(held, () -> holding(timed, () -> holding(notified, () -> {
									       notified.notify();
									       rest();
								       }))));
		settle();
		start("lock blocked", () -> holding(held, Locks::rest));
		start("lock timed", () -> timed.tryLock(1, TimeUnit.HOURS));
		start("lock orphan", abandoned::lock);
		settle();
	}

	/** Each thread holds one lock at a time. Reads of different moments can still show each waiting for another. */
	static void fight() {
		Object[] locks = { new Account(), new Account(), new ReentrantLock(true), new ReentrantLock(true) };
		for (int i = 0; i < 6; i++)
			start("fighter " + i, () -> {
				for (int round = 0;; round++)
					holding(locks[round & 3], Thread::yield);
			});
	}

	public static void main(String[] arguments) throws InterruptedException {
		if (arguments.length > 0)
			fight();
		else
			getStuck();
		System.out.println("ready");
		Thread.sleep(120000);
		System.exit(0);
	}
}
