/* Getter.java's native method. It calls JNI by the places in its table, and so needs no jni.h. */
enum {
	GET_OBJECT_CLASS = 31,
	GET_FIELD_ID = 94,
	GET_INT_FIELD = 100,
};

typedef void *jni_function(void *jni, void *, const void *, const void *);

void Java_Getter_readOften(jni_function ***jni, void *self)
{
	void *class = (*jni)[GET_OBJECT_CLASS](jni, self, 0, 0);
	void *field = (*jni)[GET_FIELD_ID](jni, class, "value", "I");

	for (int i = 0; i < 100000; i++)
		(*jni)[GET_INT_FIELD](jni, self, field, 0);
}
