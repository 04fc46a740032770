package org.hotasm.jmh;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.apache.commons.math3.distribution.TDistribution;

/**
 * The gap between the fastest and the slowest fork of a benchmark, where it is more than their noise. The noise is the
 * spread of the iterations within a fork, pooled over all forks. The test is Student's t, with Bonferroni's correction
 * since the two were picked from all pairs. Commons Math comes with JMH.
 */
final class ForkGap {
	private static final double FALSE_ALARM_RATE = 0.01;
	/* Iterations can agree so well that a drift of the machine's speed from fork to fork passes the test. */
	private static final double MIN_RATIO = 1.05;

	final Fork fastest, slowest;
	final double ratio; /* of the slowest's time for an operation to the fastest's */
	final double noise; /* an iteration's standard deviation, as a share of its time */

	private ForkGap(Fork fastest, Fork slowest, double noise) {
		this.fastest = fastest;
		this.slowest = slowest;
		this.noise = noise;
		ratio = Math.exp(slowest.logTimes.getMean() - fastest.logTimes.getMean());
	}

	/** Returns null if noise explains the gap, or if the noise is unknown, as it is with one iteration a fork. */
	static ForkGap find(List<Fork> forks) {
		double squares = 0;
		long freedom = 0;
		for (Fork fork : forks) {
			long count = fork.logTimes.getN();
			if (count < 2)
				return null;
			squares += fork.logTimes.getVariance() * (count - 1);
			freedom += count - 1;
		}
		if (forks.size() < 2)
			return null;

		Comparator<Fork> byTime = Comparator.comparingDouble(fork -> fork.logTimes.getMean());
		ForkGap gap = new ForkGap(Collections.min(forks, byTime), Collections.max(forks, byTime),
					  Math.sqrt(squares / freedom));
		double pairs = forks.size() * (forks.size() - 1.0) / 2;
		double critical =
			new TDistribution(freedom).inverseCumulativeProbability(1 - FALSE_ALARM_RATE / pairs / 2);
		double error =
			gap.noise * Math.sqrt(1.0 / gap.fastest.logTimes.getN() + 1.0 / gap.slowest.logTimes.getN());
		return gap.ratio >= MIN_RATIO && Math.log(gap.ratio) > critical * error ? gap : null;
	}
}
