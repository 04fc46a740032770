package org.hotasm.jmh;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.results.AggregationPolicy;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.ScalarResult;
import org.openjdk.jmh.util.ListStatistics;

/** One fork of a benchmark: what JMH measured in it, and what hotasm sampled and counted. */
final class Fork {
	final int number; /* from 1, or 0 with "-f 0" */
	final Path profile;
	final BenchmarkParams benchmark;
	final Result<?> score;
	final JsonReport report;

	/** The logarithm of each iteration's time for an operation. In logarithms a ratio is a difference. */
	final ListStatistics logTimes = new ListStatistics();

	/** The operations of all threads in the measurement. */
	final long operations;

	/** Whether the trial covered the measurement, no more and no less, so that `operations` are the trial's. */
	final boolean hasExactOperations;

	Fork(int number, Path profile, BenchmarkResult result, JsonReport report, boolean isDelayed) {
		this.number = number;
		this.profile = profile;
		this.report = report;
		benchmark = result.getParams();
		score = result.getPrimaryResult();
		operations = countOperations(result.getIterationResults());
		hasExactOperations = operations > 0 && !isDelayed && "stopped".equals(report.end);
		for (IterationResult iteration : result.getIterationResults()) {
			double logTime = Math.log(toNanoseconds(iteration.getPrimaryResult().getScore()));
			if (Double.isFinite(logTime))
				logTimes.addValue(logTime);
		}
	}

	/**
	 * JMH's "all" operations include those that a thread runs untimed while it waits for the others, which are
	 * sampled too. JMH has already scaled them by @OperationsPerInvocation and the batch size, as it has the score.
	 */
	private static long countOperations(Collection<IterationResult> iterations) {
		long total = 0;
		for (IterationResult iteration : iterations)
			total += iteration.getMetadata().getAllOps();
		return total;
	}

	/**
	 * Turns a score into the time that a thread takes for an operation. A throughput is the sum of all threads'.
	 */
	double toNanoseconds(double value) {
		double time = benchmark.getMode() == Mode.Throughput ? benchmark.getThreads() / value : value;
		return time * benchmark.getTimeUnit().toNanos(1);
	}

	/** The counters for each operation, and their ratios, as secondary results. */
	List<Result<?>> counterResults() {
		/* With "-f 0" these are results of the last iteration. JMH takes 0 for the other iterations, which
		 * would lower an average. */
		AggregationPolicy policy = number == 0 ? AggregationPolicy.MAX : AggregationPolicy.AVG;
		List<Result<?>> results = new ArrayList<>();
		if (hasExactOperations)
			for (Map.Entry<String, Double> counter : report.counters.entrySet())
				results.add(new ScalarResult(counter.getKey(), counter.getValue() / operations,
							     Tables.unit(counter.getKey()), policy));
		for (Map.Entry<String, Double> ratio : report.ratios.entrySet())
			results.add(new ScalarResult(ratio.getKey(), ratio.getValue(), "ratio", policy));
		return results;
	}
}
