package org.hotasm.jmh;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.infra.IterationParams;
import org.openjdk.jmh.profile.ExternalProfiler;
import org.openjdk.jmh.profile.InternalProfiler;
import org.openjdk.jmh.profile.ProfilerException;
import org.openjdk.jmh.results.BenchmarkResult;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.TextResult;
import org.openjdk.jmh.runner.IterationType;

/**
 * The JMH profiler behind "-prof hotasm". JMH makes one instance in each forked JVM, which gets the iteration hooks and
 * records, and one in the host JVM, which gets the beforeTrial and afterTrial hooks and reports. The host tells the
 * fork where to save the profile through a system property.
 */
public class HotasmProfiler implements ExternalProfiler, InternalProfiler {
	private static final String PROFILE_PROPERTY = "hotasm.profile", LABEL = "asm";
	private static final Set<String> CHECKED = ConcurrentHashMap.newKeySet();

	private final boolean isInFork = System.getProperty(PROFILE_PROPERTY) != null;
	private Options options;
	private Reports reports;
	private Path profile;

	private int forksBegun;

	private Trial trial;
	private int warmupsBegun;
	private final List<IterationResult> measurements = new ArrayList<>();

	protected HotasmProfiler() {
	}

	protected HotasmProfiler(String line) throws ProfilerException {
		options = new Options(line);
		reports = new Reports(options);
		/* The options are tried with a dry run, once and only in the host. If this constructor threw in a
		 * fork, JMH would silently run without the profiler. */
		if (isInFork || CHECKED.contains(line))
			return;
		try {
			List<String> flags = options.recordFlags();
			flags.addAll(options.reportFlags(1));
			new Hotasmctl(options).run(flags, "start", "--dry-run", "--pid", Hotasmctl.ownPid());
		} catch (IOException failure) {
			throw new ProfilerException(failure.getMessage());
		}
		CHECKED.add(line);
	}

	@Override
	public String getDescription() {
		return "Hottest regions with instructions and Java lines, without hsdis, perf or root";
	}

	private Path profile() {
		try {
			if (profile == null && isInFork) {
				profile = Paths.get(System.getProperty(PROFILE_PROPERTY));
			} else if (profile == null) {
				/* The files are deleted at exit, since JMH skips afterTrial() when a fork fails. */
				Path directory = Files.createTempDirectory("hotasm-jmh");
				profile = directory.resolve("fork.hotasm");
				directory.toFile().deleteOnExit();
				profile.toFile().deleteOnExit();
			}
			return profile;
		} catch (IOException failure) {
			throw new UncheckedIOException(
				"hotasm: cannot create a temporary directory. Set java.io.tmpdir", failure);
		}
	}

	private static Collection<Result<?>> result(String text) {
		return Collections.singleton(new TextResult(text, LABEL));
	}

	/** Reports on the profile that a fork has left. The last fork's report also compares the forks. */
	private Collection<Result<?>> report(int number, BenchmarkResult measured) {
		int forks = measured.getParams().getForks();
		List<Result<?>> results = new ArrayList<>();
		StringBuilder text = new StringBuilder(forks > 1 ? "Fork " + number + " of " + forks + ":\n" : "");
		if (!Files.exists(profile())) {
			text.append("hotasm: fork " + number +
				    " left no profile: it ended before its last iteration, or lost the daemon.\n");
		} else {
			try {
				Fork fork = reports.addFork(profile(), number, measured);
				results.addAll(fork.counterResults());
				text.append(reports.describe(fork));
			} catch (IOException failure) {
				text.append("hotasm: cannot report on fork " + number + ": " + failure + "\n");
			}
		}
		text.append(number == forks ? reports.finish() : "\n");
		results.addAll(result(text.toString()));
		return results;
	}

	@Override
	public Collection<String> addJVMInvokeOptions(BenchmarkParams benchmark) {
		return Collections.emptyList();
	}

	@Override
	public Collection<String> addJVMOptions(BenchmarkParams benchmark) {
		return Arrays.asList("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints",
				     "-D" + PROFILE_PROPERTY + "=" + profile());
	}

	@Override
	public boolean allowPrintOut() {
		return true;
	}

	@Override
	public boolean allowPrintErr() {
		return true;
	}

	@Override
	public void beforeTrial(BenchmarkParams benchmark) {
		forksBegun++;
		profile().toFile().delete();
	}

	@Override
	public Collection<Result<?>> afterTrial(BenchmarkResult result, long pid, File out, File err) {
		int fork = forksBegun - result.getParams().getWarmupForks();
		return fork < 1 ? Collections.emptyList() : report(fork, result);
	}

	@Override
	public void beforeIteration(BenchmarkParams benchmark, IterationParams iteration) {
		try {
			if (trial == null &&
			    (iteration.getType() == IterationType.MEASUREMENT || options.milliseconds("delay") >= 0))
				trial = new Trial(options, profile());
		} catch (IOException failure) {
			throw new UncheckedIOException(failure.getMessage(), failure);
		}
		boolean isWarmup = iteration.getType() == IterationType.WARMUP;
		String phase = isWarmup ? "warmup " + ++warmupsBegun : "iteration " + (measurements.size() + 1);
		if (trial != null)
			trial.mark(phase);
	}

	@Override
	public Collection<Result<?>> afterIteration(BenchmarkParams benchmark, IterationParams iteration,
						    IterationResult result) {
		boolean hasFailed = result == null || result.getRawPrimaryResults().size() < benchmark.getThreads();
		if (!hasFailed && iteration.getType() == IterationType.MEASUREMENT)
			measurements.add(result);
		if (trial == null || (!hasFailed && measurements.size() < benchmark.getMeasurement().getCount()))
			return Collections.emptyList();
		try {
			trial.stop();
			trial = null;
			/* With "-f 0" JMH never calls afterTrial(), so the report is made here. */
			return isInFork || hasFailed ? Collections.emptyList()
						     : report(0, new BenchmarkResult(benchmark, measurements));
		} catch (IOException failure) {
			return result("hotasm: " + failure.getMessage() + "\n");
		}
	}
}
