package org.hotasm.jmh;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.openjdk.jmh.infra.BenchmarkParams;
import org.openjdk.jmh.results.Result;

/** Makes the text that JMH prints for each fork of one benchmark, and saves the files that the options ask for. */
final class Reports {
	private static final int PAGE_WIDTH = 100, METHODS_PER_FORK = 3, MAX_NAME_LENGTH = 200;

	private final Options options;
	private final Hotasmctl client;
	private final List<String> forkRows = new ArrayList<>();

	Reports(Options options) {
		this.options = options;
		client = new Hotasmctl(options);
	}

	String describe(Path profile, BenchmarkParams benchmark, int fork, long operations) throws IOException {
		StringBuilder text =
			new StringBuilder(client.run(options.viewFlags(operations), "report", profile.toString()));
		List<String> notes = options.notes();
		if (benchmark.getWarmup().getCount() == 0)
			notes.add(
				"with no warm-up, @Setup(Level.Trial) runs inside the first measurement iteration, and is sampled.");
		if (benchmark.getForks() == 0)
			notes.add(
				"with -f 0 there is no fork to give -XX:+DebugNonSafepoints to. Start this JVM with it.");
		for (String note : notes)
			text.append("NOTE: ").append(note).append('\n');

		Path saved = destination("savePerfBin", benchmark, fork, ".hotasm");
		if (saved != null)
			text.append("Profile saved to ")
				.append(Files.copy(profile, saved, StandardCopyOption.REPLACE_EXISTING))
				.append('\n');
		saved = destination("savePerf", benchmark, fork, ".json");
		if (saved != null)
			text.append(save(profile, saved, operations, "--format=json"));
		saved = destination("saveLog", benchmark, fork, ".log");
		if (saved != null)
			text.append(save(profile, saved, operations, "--method=*", "--format=text"));
		return text.toString();
	}

	private String save(Path profile, Path destination, long operations, String... more) throws IOException {
		List<String> flags = options.viewFlags(operations);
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

	void addFork(Path profile, int fork, Result<?> score) throws IOException {
		String report = client.run(Arrays.asList("--top=" + METHODS_PER_FORK, "--context=0"), "report",
					   profile.toString());
		int table = report.indexOf("\n....[Hottest Methods");
		String[] lines =
			table < 0 ? new String[] { "", "  no samples" } : report.substring(table + 1).split("\n");
		String label = String.format(Locale.ROOT, "fork %-2d %14.3f %-8s", fork, score.getScore(),
					     score.getScoreUnit());
		for (int i = 1; i < lines.length && i <= METHODS_PER_FORK && !lines[i].startsWith("."); i++)
			forkRows.add(String.format("%-" + label.length() + "s%s%n", i == 1 ? label : "", lines[i]));
	}

	String forkTable() {
		return "\n" + dots("....[Forks]") + String.join("", forkRows) + dots("");
	}

	private static String dots(String start) {
		StringBuilder line = new StringBuilder(start);
		while (line.length() < PAGE_WIDTH)
			line.append('.');
		return line.append('\n').toString();
	}
}
