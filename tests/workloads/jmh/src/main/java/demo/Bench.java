package demo;

import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.*;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.runner.IterationType;

@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 1, time = 400, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 2, time = 250, timeUnit = TimeUnit.MILLISECONDS)
@Fork(1)
public class Bench {
	@Param("2000")
	int size;
	int[] values;
	boolean isWarmingUp;
	int measurements;

	@Setup(Level.Iteration)
	public void setUp(IterationParams iteration) {
		values = new int[size];
		isWarmingUp = iteration.getType() == IterationType.WARMUP;
		measurements += isWarmingUp ? 0 : 1;
		if (Boolean.getBoolean("slowSetup"))
			for (long end = System.nanoTime() + 100000000; System.nanoTime() < end;)
				inSetup();
	}

	static int weight(int sum, int value) {
		return sum * 31 + value;
	}

	@Benchmark
	public int sum() {
		int sum = size;
		for (int value : values)
			sum = weight(sum, value) ^ (sum >>> 7);
		return sum;
	}

	@CompilerControl(CompilerControl.Mode.DONT_INLINE)
	int inSetup() {
		return sum();
	}

	@CompilerControl(CompilerControl.Mode.DONT_INLINE)
	int inWarmUp() {
		int product = size;
		for (int value : values)
			product = product * product + value;
		return product;
	}

	@CompilerControl(CompilerControl.Mode.DONT_INLINE)
	int inMeasurement() {
		int mixed = size;
		for (int value : values)
			mixed = (mixed << 3) - (mixed >> 2) + value;
		return mixed;
	}

	@Benchmark
	public int phases() {
		return isWarmingUp ? inWarmUp() : inMeasurement();
	}

	@Benchmark
	public void throwing() {
		if (measurements == Integer.getInteger("failAt", 1))
			throw new IllegalStateException("on purpose");
	}

	@Benchmark
	public void dying() {
		if (!isWarmingUp)
			Runtime.getRuntime().halt(3);
	}
}
