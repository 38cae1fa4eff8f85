/** Getter LIBRARY: has jni_getter.c read a field for ever. */
public class Getter {
    int value;

    native void readOften();

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        System.out.println("ready");
        for (Getter getter = new Getter();;) getter.readOften();
    }
}
