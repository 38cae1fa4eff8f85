import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/**
 * Reload ROUNDS FOLDER...: runs the class `Script` from each folder in turn, on a thread that has
 * the folder's name. Each version is unloaded before the next is loaded.
 */
public class Reload {
    static void run(File folder) throws Exception {
        try (URLClassLoader loader = new URLClassLoader(new URL[] { folder.toURI().toURL() })) {
            Object script = loader.loadClass("Script").getConstructor().newInstance();
            Thread thread = new Thread((Runnable) script, folder.getName());
            thread.start();
            thread.join();
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            for (int i = 1; i < args.length; i++) {
                run(new File(args[i]));
                System.gc();
            }
        }
    }
}
