import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Platform threads that wait for locks held by virtual threads, of which one is mounted and the others are parked. */
public class VirtualLocks {
	static final Object OF_MOUNTED = new Object(), OF_PARKED = new Object(), INFLATED = new Object();
	static final Lock LOCK = new ReentrantLock();
	static final CountDownLatch HELD = new CountDownLatch(4);

	/** A virtual thread cannot leave its carrier while it initializes a class. */
	static class Pin {
		static {
			rest();
		}
	}

	static void rest() {
		HELD.countDown();
		for (;;)
			LockSupport.park(HELD);
	}

	static void holding(Object monitor, Runnable action) {
		synchronized (monitor) {
			action.run();
		}
	}

	static void block(String name, Runnable action) throws InterruptedException {
		Thread thread = Thread.ofPlatform().daemon().name(name).start(action);
		while (thread.getState() == Thread.State.RUNNABLE)
			Thread.sleep(5);
	}

	public static void main(String[] arguments) throws InterruptedException {
		Thread.ofVirtual().name("pinned").start(() -> {
			Thread.yield();
			holding(OF_MOUNTED, Pin::new);
		});
		Thread.ofVirtual().name("parked").start(() -> holding(OF_PARKED, VirtualLocks::rest));
		// Waiting inflates a lock, after which it records the id of each holder.
		synchronized (INFLATED) {
			INFLATED.wait(1);
		}
		Thread nameless = Thread.ofVirtual().start(() -> holding(INFLATED, VirtualLocks::rest));
		Thread.ofVirtual().name("locker").start(() -> {
			LOCK.lock();
			rest();
		});
		HELD.await();
		block("behind pinned", () -> holding(OF_MOUNTED, VirtualLocks::rest));
		block("behind parked", () -> holding(OF_PARKED, VirtualLocks::rest));
		block("behind nameless", () -> holding(INFLATED, VirtualLocks::rest));
		block("behind locker", LOCK::lock);
		System.out.println("ready " + nameless.threadId());
		Thread.sleep(120000);
	}
}
