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
	private final Process client;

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
		client = new Hotasmctl(options).start(flags, "start", "--attached", "-o", profile.toString(), "--pid",
						      Hotasmctl.ownPid());

		BufferedReader lines =
			new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8));
		StringBuilder complaints = new StringBuilder();
		for (String line; (line = lines.readLine()) != null; complaints.append(line).append('\n'))
			if (!line.isEmpty() && Character.isDigit(line.charAt(0)))
				return;
		throw new IOException(complaints.toString().trim());
	}

	void stop() throws IOException {
		Hotasmctl.finish(client);
	}
}
