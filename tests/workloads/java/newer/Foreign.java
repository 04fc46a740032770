import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.Random;

/** Calls C's qsort() through the foreign function API of JDK 22, which calls back into Java to compare. */
public class Foreign {
	static int compare(MemorySegment a, MemorySegment b) {
		return Integer.compare(a.get(ValueLayout.JAVA_INT, 0), b.get(ValueLayout.JAVA_INT, 0));
	}

	public static void main(String[] arguments) throws Throwable {
		Linker linker = Linker.nativeLinker();
		AddressLayout pointer = ValueLayout.ADDRESS.withTargetLayout(ValueLayout.JAVA_INT);
		MethodHandle qsort =
			linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
					      FunctionDescriptor.ofVoid(pointer, ValueLayout.JAVA_LONG,
									ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
		MethodType type = MethodType.methodType(int.class, MemorySegment.class, MemorySegment.class);
		MemorySegment compare = linker.upcallStub(
			MethodHandles.lookup().findStatic(Foreign.class, "compare", type),
			FunctionDescriptor.of(ValueLayout.JAVA_INT, pointer, pointer), Arena.global());
		MemorySegment numbers =
			Arena.global().allocateFrom(ValueLayout.JAVA_INT, new Random(1).ints(1000).toArray());
		System.out.println("ready");
		for (long start = System.nanoTime(); System.nanoTime() - start < 120000000000L;)
			qsort.invokeExact(numbers, 1000L, 4L, compare);
	}
}
