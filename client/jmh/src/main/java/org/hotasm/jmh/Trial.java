package org.hotasm.jmh;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;

/**
 * A trial on this JVM. hotasmctl keeps it going for as long as its input is open, so however this JVM ends, the trial
 * ends with it, and nothing needs to be killed.
 */
final class Trial {
	private Process client;
	private BufferedReader answers;
	private final StringBuilder complaints = new StringBuilder();
	private boolean takesMarks = true;

	/** Returns once sampling is on. The profile is saved when the trial ends. */
	Trial(Options options, Path profile) throws IOException {
		List<String> flags = options.recordFlags();
		/* As in perfasm, a delay counts from the start of the JVM. */
		if (options.milliseconds("delay") >= 0)
			flags.add("--delay=" +
				  Math.max(options.milliseconds("delay") -
						   ManagementFactory.getRuntimeMXBean().getUptime(),
					   0) +
				  "ms");
		if (options.milliseconds("length") > 0)
			flags.add("--duration=" + options.milliseconds("length") + "ms");
		Hotasmctl hotasmctl = new Hotasmctl(options);
		if (start(hotasmctl, flags, "--control", profile))
			return;
		/* An older hotasmctl lacks that flag, and would stop the trial at the first mark. */
		takesMarks = false;
		if (complaints.indexOf("--control") < 0 || !start(hotasmctl, flags, "--attached", profile))
			throw new IOException(complaints.toString().trim());
	}

	/** Returns whether hotasmctl has printed an id. */
	private boolean start(Hotasmctl hotasmctl, List<String> flags, String attachment, Path profile)
		throws IOException {
		client = hotasmctl.start(flags, "start", attachment, "-o", profile.toString(), "--pid",
					 Hotasmctl.ownPid());
		answers = new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8));
		complaints.setLength(0);
		for (String line; (line = answers.readLine()) != null; complaints.append(line).append('\n'))
			if (!line.isEmpty() && Character.isDigit(line.charAt(0)))
				return true;
		return false;
	}

	/**
	 * Begins a phase, and returns once it holds. It starts no process, which would be sampled and counted. Marks
	 * cease at the first that fails, as with an older daemon or after the trial's length.
	 */
	void mark(String phase) {
		if (!takesMarks)
			return;
		takesMarks = false;
		try {
			client.getOutputStream().write(("mark " + phase + "\n").getBytes(StandardCharsets.UTF_8));
			client.getOutputStream().flush();
			String answer = answers.readLine();
			while (answer != null && !answer.equals("ok") && !answer.equals("failed"))
				answer = answers.readLine();
			takesMarks = "ok".equals(answer);
		} catch (IOException ended) {
			/* hotasmctl has exited, and stop() tells whether it failed. */
		}
	}

	void stop() throws IOException {
		Hotasmctl.finish(client);
	}
}
