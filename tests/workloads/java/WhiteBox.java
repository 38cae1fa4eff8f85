package jdk.test.whitebox;

import java.lang.reflect.Executable;

/**
 * Declares the few of HotSpot's own hooks for tests that the workloads use. The JVM finds the class by
 * its name, from Java 17 on, and warns of each hook that is left out.
 */
public class WhiteBox {
    static { registerNatives(); }

    private static native void registerNatives();

    public native void clearInlineCaches0(boolean keepsStaticStubs);
    public native boolean enqueueMethodForCompilation0(Executable method, int tier, int bytecode);
    public native int deoptimizeMethod0(Executable method, boolean isLoopEntry);
}
