import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import jdk.test.whitebox.WhiteBox;

/**
 * Has a slow collection free the code of `current` just after it has run. That code takes the end of
 * the place where `gone` was, whose header stays in memory and gives a larger frame. The program says
 * "soon" a moment before each collection. It needs -Xbatch, and a JVM that compiles nothing unasked.
 */
public class Freed {
    static final WhiteBox jvm = new WhiteBox();
    static final MutableCallSite site = new MutableCallSite(newTarget());
    static final MethodHandle invoker = site.dynamicInvoker();
    static Object sink;
    static int turns = 1;

    static MethodHandle newTarget() { return MethodHandles.constant(Object.class, new Object()); }

    static long leaf(long x) {
        for (int i = 0; i < turns; i++) x = x * 31 + (x >> 7);
        return x;
    }
    /** Inlined, to make `gone` long, with many values to keep across calls. */
    static long filler(long x) {
        long a = leaf(x), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e), g = leaf(f);
        return leaf(g) + a + b + c + d + e + f + g;
    }
    static long gone(long x) {
        long a = filler(x), b = filler(a), c = filler(b), d = filler(c), e = filler(d), f = filler(e);
        return filler(filler(f)) + a + b + c + d + e + f;
    }
    /** Its code depends on the site's target, and is of no use once that changes. */
    static long current(long x) throws Throwable {
        sink = (Object) invoker.invokeExact();
        return leaf(x) + 1;
    }
    static long descend(long depth) throws Throwable {
        return (depth > 1 ? descend(depth - 1) : current(depth)) + 1;
    }

    static java.lang.reflect.Method method(String name) throws Exception {
        return Freed.class.getDeclaredMethod(name, long.class);
    }
    static void compile(String name) throws Exception { jvm.enqueueMethodForCompilation0(method(name), 4, -1); }

    static void work(double seconds) throws Throwable {
        for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end;) descend(12);
    }

    public static void main(String[] args) throws Throwable {
        // A gap in these makes a collection move the rest, which takes a while.
        byte[][] ballast = new byte[60][8 << 20];
        // The clock gets its compiled wrapper now, and not later beside `current`.
        for (int i = 0; i < 2000; i++) gone(descend(3) + System.nanoTime());
        site.setTarget(newTarget());
        turns = 20000;
        work(0.01);
        System.out.println("ready");
        for (String name : new String[] {"leaf", "descend", "gone"}) compile(name);
        jvm.deoptimizeMethod0(method("gone"), false);
        for (int i = 0; i < 3; i++) System.gc();
        for (int round = 0; round < 4; round++) {
            compile("current");
            work(1.3);
            System.out.println("soon");
            work(0.015);
            ballast[40 - round] = null;
            site.setTarget(newTarget());
            sink = null;
            System.gc();
        }
        sink = ballast;
    }
}
