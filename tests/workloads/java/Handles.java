import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** For a second, calls two method handles by turns, so that neither can be inlined. */
public class Handles {
    static int first(int value) { return value + 1; }
    static int second(int value) { return value + 2; }

    public static void main(String[] args) throws Throwable {
        MethodType type = MethodType.methodType(int.class, int.class);
        MethodHandle[] handles = { MethodHandles.lookup().findStatic(Handles.class, "first", type),
                                   MethodHandles.lookup().findStatic(Handles.class, "second", type) };
        int value = 0;
        for (long end = System.currentTimeMillis() + 1000; System.currentTimeMillis() < end;) {
            for (int i = 0; i < 10000; i++) value = (int) handles[i % 2].invokeExact(value);
        }
    }
}
