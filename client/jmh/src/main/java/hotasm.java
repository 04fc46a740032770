import org.hotasm.jmh.HotasmProfiler;
import org.openjdk.jmh.profile.ProfilerException;

/** JMH knows a profiler only by the full name of its class, so this name and package are what "-prof hotasm" finds. */
public final class hotasm extends HotasmProfiler {
	/** For the service loader, which takes all of "-lprof" down if this throws. */
	public hotasm() {
	}

	public hotasm(String options) throws ProfilerException {
		super(options);
	}
}
