import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Sorts for ever with libc's qsort, which calls back into Java to compare. */
public class Foreign {
    static int compare(MemorySegment left, MemorySegment right) {
        return Integer.compare(left.get(JAVA_INT, 0), right.get(JAVA_INT, 0));
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
                FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        var pointer = ADDRESS.withTargetLayout(JAVA_INT);
        var type = FunctionDescriptor.of(JAVA_INT, pointer, pointer);
        var compare = MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType());
        MemorySegment callback = linker.upcallStub(compare, type, Arena.global());
        MemorySegment numbers = Arena.global().allocate(4 * 10000, 4);

        for (int i = 0; ; i++) {
            qsort.invokeExact(numbers, 10000L, 4L, callback);
            if (i == 10) System.out.println("ready");
        }
    }
}
