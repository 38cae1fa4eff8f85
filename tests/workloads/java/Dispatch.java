/**
 * For some seconds, makes virtual calls with too many targets for the compilers to inline. Those
 * in `Many` go through the same blob of stubs as the one by which it was reached.
 */
public class Dispatch {
    static volatile int sink;

    abstract static class Step { abstract int apply(int count); }
    static class One extends Step { int apply(int count) { return count + 1; } }
    static class Two extends Step { int apply(int count) { return count + 2; } }
    static class Three extends Step { int apply(int count) { return count + 3; } }

    static class Many extends Step {
        int apply(int count) {
            int value = 0;
            for (int i = 0; i < count; i++) value = STEPS[i % 3].apply(value);
            return value;
        }
    }

    static final Step[] STEPS = { new One(), new Two(), new Three(), new Many() };

    static int outer(Step step, int count) { return step.apply(count) + 1; }

    static void measured(long end) {
        for (int i = 0; System.currentTimeMillis() < end; i++) sink += outer(STEPS[i % 4], 2000);
    }

    public static void main(String[] args) {
        for (int i = 0; i < 300000; i++) sink += outer(STEPS[i % 4], 8);
        measured(System.currentTimeMillis() + 1000 * Long.parseLong(args[0]));
    }
}
