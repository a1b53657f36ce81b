/* The Python module: it checks arguments, chooses the instruction set and releases the GIL. */

#include <Python.h>

#include "call.h"

#if defined(ON_X86) && defined(_MSC_VER)
#include <intrin.h>
#endif

#define MOST_KERNELS 32
#define LONG_CALL 64 /* Rows in the first argument. Shorter calls keep the GIL, which is faster. */

static struct { const char *name; const Kernel *kernels; } sets[4]; /* The fastest first. */
static int set_count, chosen_set;

static void add_set(const char *name, const Kernel *kernels) {
    sets[set_count].name = name;
    sets[set_count++].kernels = kernels;
}

static void find_instruction_sets(void) {
    set_count = 0;
#ifdef ON_X86
#ifdef _MSC_VER
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    /* The operating system must also save the wide registers. */
    unsigned saved = basic[2] >> 27 & 1 ? (unsigned)_xgetbv(0) : 0;
    int has_avx2 = (saved & 6) == 6 && basic[2] >> 12 & 1 && extended[1] >> 5 & 1;
    int has_avx512 = (saved & 0xE6) == 0xE6 && extended[1] >> 16 & 1;
#else
    int has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    int has_avx512 = __builtin_cpu_supports("avx512f");
#endif
    if (has_avx2 && has_avx512) add_set("avx512", avx512_kernels);
    if (has_avx2) add_set("avx2", avx2_kernels);
#elif defined(ON_ARM)
    add_set("neon", neon_kernels);
#endif
    add_set("plain", plain_kernels);
}

void *scratch(Call *call, Int count, size_t item_size) {
    int fits = is_below(count, PTRDIFF_MAX / 2 / (Int)item_size) && call->block_count < MOST_BLOCKS;
    char *block = fits ? calloc((size_t)count * item_size + 64, 1) : NULL;
    if (!block) {
        call->is_out_of_memory = 1;
        return NULL;
    }
    call->blocks[call->block_count++] = block;
    return block + (-(uintptr_t)block & 63);
}

static int axis_fits(Call *call, char axis, Int size) {
    if (axis >= '0' && axis <= '9') return size == axis - '0';
    if (SIZE(axis) < 0) SIZE(axis) = size;
    return SIZE(axis) == size;
}

static int has_type(const Py_buffer *view, char type) {
    const char *format = view->format + (view->format[0] == '<' || view->format[0] == '=');
    const char *codes = type == 'q' ? "ql" : type == 'u' ? "IL" : type == 'f' ? "f" : "d";
    Py_ssize_t size = type == 'q' || type == 'd' ? 8 : 4;
    int is_aligned = !view->len || (uintptr_t)view->buf % size == 0;
    return view->itemsize == size && is_aligned && format[0] && strchr(codes, format[0]);
}

static int read_words(Call *call, PyObject *list, char axis) {
    Py_ssize_t count = PyList_Size(list);
    if (count < 0 || !axis_fits(call, axis, count)) return 0;
    Int *edges = scratch(call, count + 1, sizeof(Int));
    if (!edges) return 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t length = PyUnicode_GetLength(PyList_GetItem(list, i));
        if (length < 0) return 0;
        edges[i + 1] = edges[i] + length;
    }
    uint32_t *codes = scratch(call, edges[count], sizeof(uint32_t));
    if (!codes) return 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        Py_ssize_t length = (Py_ssize_t)(edges[i + 1] - edges[i]);
        if (!PyUnicode_AsUCS4(PyList_GetItem(list, i), codes + edges[i], length, 0)) return 0;
    }
    call->words = (Words){codes, edges};
    return 1;
}

/* `item` is this argument's part of the signature. */
static int read_argument(Call *call, int place, const char *item, PyObject *given, Py_buffer *view) {
    if (*item == 'w') return read_words(call, given, item[1]);
    if (*item == 'x') {
        call->numbers[place] = PyFloat_AsDouble(given);
        return !PyErr_Occurred();
    }
    int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (*item < 'a' ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(given, view, flags) < 0) return 0;
    if (!has_type(view, *item | 32) || view->ndim != (int)strcspn(item + 1, " ")) return 0;
    for (int axis = 0; axis < view->ndim; axis++)
        if (!axis_fits(call, item[1 + axis], view->shape[axis])) return 0;
    call->arrays[place] = view->buf;
    return 1;
}

static const Kernel *kernel_at(Py_ssize_t number) {
    const Kernel *kernel = word_kernels;
    for (; kernel->name && number; kernel++) number--;
    return kernel->name ? kernel : sets[chosen_set].kernels + number;
}

/* Every kernel's Python function. `number` says which kernel it is. */
static PyObject *run_kernel(PyObject *number, PyObject *arguments) {
    const Kernel *kernel = kernel_at(PyLong_AsSsize_t(number));
    Py_buffer views[MOST_ARGUMENTS] = {0};
    Call call = {0};
    memset(call.sizes, -1, sizeof call.sizes);
    call.sizes['V'] = PANEL;
    const char *item = kernel->signature, *fault = NULL;
    int place = 0;
    while (*item && place < PyTuple_Size(arguments)) {
        if (!read_argument(&call, place, item, PyTuple_GetItem(arguments, place), views + place))
            break;
        item += strcspn(item, " ");
        item += *item == ' ';
        place++;
    }
    int is_read = !*item && place == PyTuple_Size(arguments);
    if (is_read) {
        int is_long = call.sizes[(int)kernel->signature[1]] >= LONG_CALL;
        PyThreadState *thread = is_long ? PyEval_SaveThread() : NULL;
        fault = kernel->run(&call);
        if (thread) PyEval_RestoreThread(thread);
    }
    for (int i = 0; i < MOST_ARGUMENTS; i++) PyBuffer_Release(views + i);
    while (call.block_count) free(call.blocks[--call.block_count]);
    if (call.is_out_of_memory) return PyErr_NoMemory();
    if (fault) return PyErr_Format(PyExc_ValueError, "%s: %s", kernel->name, fault);
    if (is_read) return PyFloat_FromDouble(call.result);
    PyErr_Clear();
    return PyErr_Format(PyExc_ValueError, "%s: the type or shape of argument %d does not fit '%s'",
                        kernel->name, place + 1, kernel->signature);
}

static PyObject *instruction_sets(PyObject *module, PyObject *nothing) {
    PyObject *names = PyTuple_New(set_count);
    for (int i = 0; names && i < set_count; i++)
        PyTuple_SetItem(names, i, PyUnicode_FromString(sets[i].name));
    return names;
}

static PyObject *use_instructions(PyObject *module, PyObject *name) {
    for (int i = 0; i < set_count && PyUnicode_Check(name); i++)
        if (!PyUnicode_CompareWithASCIIString(name, sets[i].name)) {
            chosen_set = i;
            Py_RETURN_NONE;
        }
    return PyErr_Format(PyExc_ValueError, "This CPU has no instruction set %R.", name);
}

static PyMethodDef functions[] = {
    {"instruction_sets", instruction_sets, METH_NOARGS, "Those of this CPU, the fastest first."},
    {"use_instructions", use_instructions, METH_O, "Use one of `instruction_sets()` from now on."},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void) {
    static PyMethodDef methods[MOST_KERNELS];
    find_instruction_sets();
    PyObject *module = PyModule_Create(&definition);
    for (Py_ssize_t i = 0; module && i < MOST_KERNELS && kernel_at(i)->name; i++) {
        const Kernel *kernel = kernel_at(i);
        methods[i] = (PyMethodDef){kernel->name, run_kernel, METH_VARARGS, kernel->signature};
        PyObject *number = PyLong_FromSsize_t(i);
        PyObject *function = number ? PyCFunction_NewEx(methods + i, number, NULL) : NULL;
        if (PyModule_AddObjectRef(module, kernel->name, function) < 0) Py_CLEAR(module);
        Py_XDECREF(number);
        Py_XDECREF(function);
    }
    return module;
}
