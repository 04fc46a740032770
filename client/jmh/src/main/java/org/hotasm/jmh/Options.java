package org.hotasm.jmh;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.openjdk.jmh.profile.ProfilerException;

/** Parses the options after "-prof hotasm:" and turns them into hotasmctl's flags. hotasmctl checks the values. */
final class Options {
	private static final String[][] RECORD_FLAGS = {
		{ "events", "--event" },    { "count", "--count" },   { "frequency", "--frequency" },
		{ "backend", "--backend" }, { "socket", "--socket" },
	};
	private static final String[][] VIEW_FLAGS = {
		{ "hotThreshold", "--hot-threshold" },
		{ "top", "--top" },
		{ "printMargin", "--context" },
		{ "mergeMargin", "--merge-margin" },
		{ "tooBigThreshold", "--too-big" },
		{ "method", "--method" },
		{ "thread", "--thread" },
	};
	private static final List<String> SWITCHES =
		Arrays.asList("mergeMethods", "intelSyntax", "drawIntraJumps", "drawInterJumps", "source", "stacks",
			      "wholeCode", "savePerf", "savePerfBin", "saveLog");
	private static final List<String> VALUES =
		Arrays.asList("hotasmctl", "showCounts", "delay", "length", "savePerfTo", "savePerfToFile",
			      "savePerfBinTo", "savePerfBinToFile", "saveLogTo", "saveLogToFile");
	private static final List<String> NEEDLESS =
		Arrays.asList("skipAsm", "skipInterpreter", "skipVMStubs", "printCompilationInfo");

	private final Map<String, String> values = new LinkedHashMap<>();

	Options(String line) throws ProfilerException {
		for (String option : line.split(";")) {
			String[] parts = option.split("=", 2);
			if (option.trim().isEmpty())
				continue;
			String name = canonical(parts[0].trim()), value = parts.length > 1 ? parts[1].trim() : "true";
			if (parts.length == 1 && !SWITCHES.contains(name) && !NEEDLESS.contains(name))
				throw new ProfilerException("hotasm: the option " + name + " needs a value: " + name +
							    "=VALUE");
			check(name, value);
			boolean isList = name.equals("events") || name.equals("count");
			values.merge(name, value, (earlier, later) -> isList ? earlier + "," + later : later);
		}
	}

	private static String canonical(String typed) throws ProfilerException {
		List<String> names = new ArrayList<>();
		for (String[][] flags : Arrays.asList(RECORD_FLAGS, VIEW_FLAGS))
			for (String[] flag : flags)
				names.add(flag[0]);
		names.addAll(SWITCHES);
		names.addAll(VALUES);
		names.addAll(NEEDLESS);
		/* An unambiguous prefix of a name is accepted, as by JMH's own parser: many scripts say "event=" for
		 * "events=". */
		List<String> fitting = new ArrayList<>();
		for (String name : names) {
			if (name.equalsIgnoreCase(typed))
				return name;
			if (name.regionMatches(true, 0, typed, 0, typed.length()))
				fitting.add(name);
		}
		if (fitting.size() == 1)
			return fitting.get(0);
		throw new ProfilerException(
			"hotasm: " + (typed.equals("help") ? "" : "unknown option \"" + typed + "\". ") +
			"Options are NAME=VALUE, apart by \";\": " + String.join(", ", names));
	}

	private static void check(String name, String value) throws ProfilerException {
		String expected = SWITCHES.contains(name)     ? "true|false"
				  : name.equals("showCounts") ? "raw|norm|percent_total"
							      : null;
		if (expected != null && !value.toLowerCase(Locale.ROOT).matches(expected))
			throw new ProfilerException("hotasm: " + name + " must be " + expected + ", not \"" + value +
						    "\"");
		if ((name.equals("delay") || name.equals("length")) && !value.matches("-1|\\d{1,12}"))
			throw new ProfilerException("hotasm: " + name + " must be milliseconds or -1, not \"" + value +
						    "\"");
	}

	String get(String name, String fallback) {
		return values.getOrDefault(name, fallback);
	}

	boolean isOn(String name) {
		return Boolean.parseBoolean(get(name, name.equals("drawIntraJumps") ? "true" : "false"));
	}

	/** Returns the value of an option that is a time, or -1 if it was not given. */
	long milliseconds(String name) {
		return Long.parseLong(get(name, "-1"));
	}

	boolean isPerOperation() {
		return get("showCounts", "").equalsIgnoreCase("norm");
	}

	private List<String> flags(String[][] table) {
		List<String> flags = new ArrayList<>();
		for (String[] flag : table)
			if (values.containsKey(flag[0]))
				flags.add(flag[1] + "=" + values.get(flag[0]));
		return flags;
	}

	List<String> recordFlags() {
		List<String> flags = flags(RECORD_FLAGS);
		if (isOn("stacks"))
			flags.add("--stacks");
		if (isOn("wholeCode"))
			flags.add("--whole-code");
		return flags;
	}

	/** The flags that a report and a diff have in common. */
	List<String> viewFlags() {
		List<String> flags = flags(VIEW_FLAGS);
		boolean inside = isOn("drawIntraJumps"), leaving = isOn("drawInterJumps");
		flags.add("--jumps=" + (inside && leaving ? "all" : inside ? "inside" : leaving ? "leaving" : "none"));
		if (isOn("mergeMethods"))
			flags.add("--merge-margin=" + Integer.MAX_VALUE);
		if (isOn("intelSyntax"))
			flags.add("--syntax=intel");
		if (isOn("source"))
			flags.add("--source");
		return flags;
	}

	List<String> reportFlags(long operations) {
		List<String> flags = viewFlags();
		if (get("showCounts", "").equalsIgnoreCase("raw"))
			flags.add("--counts=raw");
		if (isPerOperation())
			flags.addAll(Arrays.asList("--counts=norm", "--operations=" + Math.max(operations, 1)));
		return flags;
	}

	List<String> notes() {
		List<String> notes = new ArrayList<>();
		for (String name : NEEDLESS)
			if (values.containsKey(name))
				notes.add(name +
					  " has no effect: hotasm reads the code from the JVM, which prints nothing.");
		if (isPerOperation() && (milliseconds("delay") >= 0 || milliseconds("length") >= 0))
			notes.add(
				"delay and length change what is sampled, but the operations are those of the whole measurement.");
		return notes;
	}
}
