package org.hotasm.jmh;

import java.util.List;
import java.util.Locale;

/** The tables that the plugin adds to hotasmctl's report, which set JMH's figures beside hotasm's. */
final class Tables {
	private static final int PAGE_WIDTH = 100, METHODS_PER_FORK = 3;
	private static final double MIN_SHARE = 0.01; /* the report's own tables list the smaller methods */

	private Tables() {
	}

	/** A clock's weights are nanoseconds. An event's name may end in modifiers, as "cpu-clock:u" does. */
	static String unit(String event) {
		return event.matches("(cpu-clock|task-clock|wall)(:.*)?") ? "ns/op" : "#/op";
	}

	/** What each method costs an operation, and the sum beside the score. It is empty if that is not known. */
	static String perOperation(Fork fork) {
		JsonReport report = fork.report;
		if (report.event == null || !fork.hasExactOperations)
			return "";
		String unit = unit(report.event);
		StringBuilder text = new StringBuilder(heading("Per Operation: " + report.event));
		double rest = report.weight;
		for (JsonReport.Method method : report.methods) {
			if (method.weight < MIN_SHARE * report.weight)
				continue;
			text.append(row(method.weight / fork.operations, unit, describe(method)));
			rest -= method.weight;
		}
		if (rest > 0)
			text.append(row(rest / fork.operations, unit, "<other methods>"));
		text.append(rule());
		text.append(
			row(report.weight / fork.operations, unit, "<total of " + fork.operations + " operations>"));
		double error = fork.score.getScoreError() / fork.score.getScore(); /* NaN with under three iterations */
		String margin = Double.isFinite(error) ? format(", within %.1f%%", 100 * error) : "";
		text.append(row(fork.toNanoseconds(fork.score.getScore()), "ns/op",
				"<the score, as one thread's time" + margin + ">"));
		return text.append('\n').toString();
	}

	/** Each fork's score beside its hottest methods. */
	static String forks(List<Fork> forks) {
		StringBuilder text = new StringBuilder(heading("Forks"));
		for (Fork fork : forks) {
			String label = format("fork %-2d %14.3f %-8s", fork.number, fork.score.getScore(),
					      fork.score.getScoreUnit());
			if (fork.report.methods.isEmpty()) {
				text.append(label).append("  no samples\n");
				continue;
			}
			for (int i = 0; i < Math.min(fork.report.methods.size(), METHODS_PER_FORK); i++) {
				JsonReport.Method method = fork.report.methods.get(i);
				double share = method.weight / fork.report.weight;
				text.append(format("%-" + label.length() + "s%7.2f%%  %s\n", i == 0 ? label : "",
						   100 * share, describe(method)));
			}
		}
		return text.append(rule()).toString();
	}

	static String format(String pattern, Object... values) {
		return String.format(Locale.ROOT, pattern, values);
	}

	private static String describe(JsonReport.Method method) {
		return format("%16s  %s", method.source, method.name);
	}

	private static String row(double value, String unit, String name) {
		return format("%16.3f %-5s  %s\n", value, unit, name);
	}

	private static String heading(String title) {
		return dots("....[" + title + "]");
	}

	private static String rule() {
		return dots("");
	}

	private static String dots(String start) {
		StringBuilder line = new StringBuilder(start);
		while (line.length() < PAGE_WIDTH)
			line.append('.');
		return line.append('\n').toString();
	}
}
