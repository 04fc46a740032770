package org.hotasm.jmh;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import org.json.JSONTokener;

/** The parts of "hotasmctl report --format json" that the plugin uses. */
final class JsonReport {
	static final class Method {
		final String source, name;
		final double weight;

		private Method(JSONObject row, int event) {
			source = row.getString("source");
			name = row.getString("method");
			weight = row.getJSONArray("weight").getDouble(event);
		}
	}

	/** Why the trial ended, such as "stopped". */
	final String end;

	/** The event that the weights are of, which is the first that has samples; or null if none has. */
	final String event;
	final double weight;

	/** The hottest first. */
	final List<Method> methods = new ArrayList<>();

	/** By name, in the report's order. */
	final Map<String, Double> counters, ratios;

	private JsonReport(JSONObject report) {
		end = report.getJSONObject("trial").getString("end");
		counters = figures(report, "counters");
		ratios = figures(report, "ratios");

		JSONArray events = report.getJSONArray("events"), rows = report.getJSONArray("methods");
		int main = 0;
		while (main < events.length() && events.getJSONObject(main).getLong("samples") == 0)
			main++;
		boolean hasSamples = main < events.length();
		event = hasSamples ? events.getJSONObject(main).getString("name") : null;
		weight = hasSamples ? events.getJSONObject(main).getDouble("count") : 0;
		for (int i = 0; hasSamples && i < rows.length(); i++)
			methods.add(new Method(rows.getJSONObject(i), main));
	}

	/** Leaves out those whose value is null, as that of an event which never got a hardware counter is. */
	private static Map<String, Double> figures(JSONObject report, String key) {
		Map<String, Double> figures = new LinkedHashMap<>();
		JSONArray rows = report.optJSONArray(key, new JSONArray());
		for (int i = 0; i < rows.length(); i++) {
			JSONObject row = rows.getJSONObject(i);
			if (!row.isNull("value"))
				figures.put(row.getString("name"), row.getDouble("value"));
		}
		return figures;
	}

	static JsonReport read(Path file) throws IOException {
		try (Reader reader = Files.newBufferedReader(file)) {
			return new JsonReport(new JSONObject(new JSONTokener(reader)));
		} catch (JSONException cause) {
			throw new IOException("cannot read hotasmctl's JSON: " + cause.getMessage() +
						      ". Use the plugin that was installed with this hotasmctl",
					      cause);
		}
	}
}
