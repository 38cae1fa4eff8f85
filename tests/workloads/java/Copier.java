import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** Loads renamed copies of a class. Each has a loader of its own, so that it can be unloaded. */
class Copier {
    private static class Loader extends ClassLoader {
        Class<?> load(byte[] bytes) { return defineClass(null, bytes, 0, bytes.length); }
    }

    private final String template, placeholder;

    /** The copies' names must be as long as `placeholder`, which is the nested class's name. */
    Copier(String outer, String placeholder) throws IOException {
        String file = outer + "$" + placeholder + ".class";
        try (DataInputStream in = new DataInputStream(Copier.class.getResourceAsStream(file))) {
            byte[] bytes = new byte[in.available()];
            in.readFully(bytes);
            this.template = new String(bytes, StandardCharsets.ISO_8859_1);
        }
        this.placeholder = placeholder;
    }

    Runnable make(String name) throws Exception {
        byte[] bytes = template.replace(placeholder, name).getBytes(StandardCharsets.ISO_8859_1);
        return (Runnable) new Loader().load(bytes).getConstructor().newInstance();
    }
}
