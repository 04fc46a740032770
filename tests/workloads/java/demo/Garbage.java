package demo;

import java.io.File;
import java.lang.management.ManagementFactory;

/**
 * Allocates in known ways. While the file "go" does not exist it only warms up. Then an old thread and a new one
 * allocate, a third allocates and ends, and "tick" is made to trap three times. It prints each thread's bytes by
 * ThreadMXBean, and "done".
 */
public class Garbage {
	static final class Point { long x, y; }

	static volatile Object sink;
	static volatile int phase;
	static volatile long sum;

	static void make(int count) {
		for (int i = 0; i < count; i++) {
			sink = new Point();
			sink = new int[i & 15];
			sink = new String[3];
		}
	}

	/** Each phase takes a branch that the compiler has never seen taken. */
	static long tick(int phase, long x) {
		if (phase == 1)
			x += 3;
		if (phase == 2)
			x ^= 5;
		if (phase == 3)
			x -= 7;
		x = x / (x & 7 | 1) + 0x123456789L;
		return x / (x & 15 | 1);
	}

	static long allocated() {
		com.sun.management.ThreadMXBean bean =
			(com.sun.management.ThreadMXBean)ManagementFactory.getThreadMXBean();
		return bean.getThreadAllocatedBytes(Thread.currentThread().getId());
	}

	/** Time is counted on the thread's CPU clock, so that a loaded machine takes as many samples. */
	static void repeat(long milliseconds, Runnable work) {
		long end = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + milliseconds * 1000000;
		while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < end)
			work.run();
	}

	static void sleep(long milliseconds) {
		try {
			Thread.sleep(milliseconds);
		} catch (InterruptedException e) {
			throw new IllegalStateException(e);
		}
	}

	static void work(boolean isOld, boolean stays) {
		if (isOld) {
			repeat(150, () -> make(1000));
			System.out.println("\nready");
			while (!new File("go").exists())
				sleep(10);
		}
		long before = isOld ? allocated() : 0;
		repeat(200, () -> make(1000));
		String name = Thread.currentThread().getName();
		long bytes = allocated() - before;
		System.out.println("\nallocated " + name + " " + bytes);
		if (stays)
			sleep(120000);
	}

	static void ticks() {
		long x = sum;
		for (int i = 0; i < 10000; i++)
			x = tick(phase, x + i);
		sum = x;
	}

	public static void main(String[] arguments) throws InterruptedException {
		repeat(50, Garbage::ticks);
		new Thread(() -> work(true, true), "old").start();
		while (!new File("go").exists())
			sleep(10);
		new Thread(() -> work(false, true), "young").start();
		Thread brief = new Thread(() -> work(false, false), "brief");
		brief.start();
		for (phase = 0; phase <= 3; phase++)
			repeat(100, Garbage::ticks);
		brief.join();
		System.out.println("\ndone");
	}
}
