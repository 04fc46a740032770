package org.hotasm.jmh;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.results.BenchmarkResult;

/** Makes the results that JMH prints for each fork of one benchmark, and saves the files that the options ask for. */
final class Reports {
	private static final int MAX_NAME_LENGTH = 200;

	private final Options options;
	private final Hotasmctl client;
	private final List<Fork> forks = new ArrayList<>();

	Reports(Options options) {
		this.options = options;
		client = new Hotasmctl(options);
	}

	/** Takes over the profile that a fork left, and keeps it in the same directory until finish(). */
	Fork addFork(Path recorded, int number, BenchmarkResult result) throws IOException {
		Path profile = recorded.resolveSibling("fork" + number + ".hotasm");
		profile.toFile().deleteOnExit();
		Files.move(recorded, profile, StandardCopyOption.REPLACE_EXISTING);

		/* The JSON goes to a file, since hotasmctl's output may have warnings in it. */
		Path json = recorded.resolveSibling("report.json");
		try {
			client.run(options.viewFlags(), "report", profile.toString(), "--report-to=" + json);
			Fork fork = new Fork(number, profile, result, JsonReport.read(json),
					     options.milliseconds("delay") >= 0);
			forks.add(fork);
			return fork;
		} finally {
			Files.deleteIfExists(json);
		}
	}

	/** Returns a fork's report. It also writes the operations into its profile, and saves what is to be kept. */
	String describe(Fork fork) throws IOException {
		Path profile = fork.profile;
		List<String> flags = options.reportFlags(fork.operations);
		if (fork.hasExactOperations)
			flags.addAll(Arrays.asList("--operations=" + fork.operations, "-o", profile.toString()));
		StringBuilder text = new StringBuilder(client.run(flags, "report", profile.toString()));
		text.append(Tables.perOperation(fork));
		for (String note : notes(fork))
			text.append("NOTE: ").append(note).append('\n');

		Path saved = destination("savePerfBin", fork.benchmark, fork.number, ".hotasm");
		if (saved != null)
			text.append("Profile saved to ")
				.append(Files.copy(profile, saved, StandardCopyOption.REPLACE_EXISTING))
				.append('\n');
		saved = destination("savePerf", fork.benchmark, fork.number, ".json");
		if (saved != null)
			text.append(save(profile, saved, fork.operations, "--format=json"));
		saved = destination("saveLog", fork.benchmark, fork.number, ".log");
		if (saved != null)
			text.append(save(profile, saved, fork.operations, "--method=*", "--format=text"));
		return text.toString();
	}

	private List<String> notes(Fork fork) throws IOException {
		BenchmarkParams benchmark = fork.benchmark;
		List<String> notes = options.notes();
		if (benchmark.getWarmup().getCount() == 0)
			notes.add(
				"with no warm-up, @Setup(Level.Trial) runs inside the first measurement iteration, and is sampled.");
		if (benchmark.getForks() == 0)
			notes.add(
				"with -f 0 there is no fork to give -XX:+DebugNonSafepoints to. Start this JVM with it.");
		if (!fork.hasExactOperations)
			notes.add(
				"the trial did not cover exactly the measurement, so its operations are not known or saved.");

		Path next = destination("savePerfBin", benchmark, benchmark.getForks() + 1, ".hotasm");
		boolean isInFolder = next != null && options.get("savePerfBinToFile", null) == null;
		if (isInFolder && fork.number == benchmark.getForks() && Files.exists(next))
			notes.add(next + " is of an earlier run with more forks. Remove such files before a diff.");
		return notes;
	}

	/** Returns what follows the last fork's report, and removes the forks' profiles. */
	String finish() {
		String text = forks.size() < 2 ? "" : "\n" + Tables.forks(forks);
		ForkGap gap = ForkGap.find(forks);
		if (gap != null)
			text += explain(gap);
		for (Fork fork : forks)
			fork.profile.toFile().delete();
		forks.clear();
		return text;
	}

	private String explain(ForkGap gap) {
		String verdict = Tables.format(
			String.join("\n", "",
				    "The forks differ by more than their noise: fork %d takes %.2f times as long",
				    "as fork %d, while the iterations of a fork vary by %.1f%%.",
				    "Below, before is fork %d, the fastest, and after is fork %d. The diff does not",
				    "see the iterations, so it calls its own noise unknown. If all rows grew alike",
				    "and the code is the same, suspect the machine and not the JIT compiler.", "\n"),
			gap.slowest.number, gap.ratio, gap.fastest.number, 100 * gap.noise, gap.fastest.number,
			gap.slowest.number);
		try {
			return verdict + client.run(options.viewFlags(), "diff", gap.fastest.profile.toString(),
						    gap.slowest.profile.toString());
		} catch (IOException failure) {
			return verdict + failure.getMessage() + "\n";
		}
	}

	private String save(Path profile, Path destination, long operations, String... more) throws IOException {
		List<String> flags = options.reportFlags(operations);
		flags.addAll(Arrays.asList(more));
		client.run(flags, "report", profile.toString(), "--report-to=" + destination);
		return "Report saved to " + destination + "\n";
	}

	/** Returns where to save the file that an option asks for, or null if it is not wanted. */
	private Path destination(String option, BenchmarkParams benchmark, int fork, String extension)
		throws IOException {
		String file = options.get(option + "ToFile", null), directory = options.get(option + "To", null);
		if (!options.isOn(option))
			return null;
		String id = benchmark.id().replaceAll("[^\\w.=+-]", "_");
		if (!id.equals(benchmark.id()) || id.length() > MAX_NAME_LENGTH)
			id = id.substring(0, Math.min(id.length(), MAX_NAME_LENGTH)) + "-" +
			     Integer.toHexString(benchmark.id().hashCode());
		Path path =
			(file != null ? Paths.get(file)
				      : Paths.get(directory == null ? "." : directory, id + "-fork" + fork + extension))
				.toAbsolutePath()
				.normalize();
		Files.createDirectories(path.getParent());
		return path;
	}
}
