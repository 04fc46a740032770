package demo;

import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;

/** Benchmarks that watch a clock, so that their costs are known on any machine and under any load. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@Warmup(iterations = 1, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 4, time = 100, timeUnit = TimeUnit.MILLISECONDS)
@Fork(value = 1, jvmArgsPrepend = "-XX:TieredStopAtLevel=1")
public class Costs {
	static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
	static final long MILLISECOND = 1000000;
	static final int SCALE = Integer.getInteger("scale", 1);

	boolean isSlow;
	int iterations;
	long state;

	/** Every second fork in a directory is slow: a file there passes the turn on. */
	@Setup
	public void takeTurn() throws IOException {
		File turn = new File("slow-fork-is-next");
		isSlow = turn.delete();
		if (!isSlow)
			turn.createNewFile();
	}

	@Setup(Level.Iteration)
	public void countIteration() {
		iterations++;
	}

	@CompilerControl(CompilerControl.Mode.DONT_INLINE)
	void usualPath() {
		for (int i = 0; i < 20000; i++)
			state = state * 31 + i;
	}

	@CompilerControl(CompilerControl.Mode.DONT_INLINE)
	void slowPath() {
		for (int i = 0; i < 20000; i++)
			state = state * state + i;
	}

	/** An operation takes 1 ms of CPU time, times the property "scale". */
	@Benchmark
	@OperationsPerInvocation(10)
	public void cpu() {
		for (long end = THREADS.getCurrentThreadCpuTime() + 10 * SCALE * MILLISECOND;
		     THREADS.getCurrentThreadCpuTime() < end;)
			usualPath();
	}

	/** An operation takes 25 ms and 100 ms in alternate iterations, and a fifth more in every second fork. */
	@Benchmark
	public void noisy() {
		long length = (iterations % 2 == 0 ? 100 : 25) * MILLISECOND * (isSlow ? 6 : 5) / 5;
		for (long end = System.nanoTime() + length; System.nanoTime() < end;)
			usualPath();
	}

	/** An operation takes 25 ms in one fork, and 100 ms in the next. */
	@Benchmark
	public void twoStates() {
		for (long end = System.nanoTime() + (isSlow ? 100 : 25) * MILLISECOND; System.nanoTime() < end;)
			if (isSlow)
				slowPath();
			else
				usualPath();
	}
}
