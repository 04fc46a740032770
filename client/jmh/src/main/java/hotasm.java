import org.hotasm.jmh.HotasmProfiler;
import org.openjdk.jmh.profile.ProfilerException;

/** JMH knows a profiler only by the full name of its class, so this name and package are what "-prof hotasm" finds. */
public final class hotasm extends HotasmProfiler {
	/** For Java's ServiceLoader. It must not throw, or JMH's "-lprof" would list no profiler at all. */
	public hotasm() {
	}

	public hotasm(String options) throws ProfilerException {
		super(options);
	}
}
