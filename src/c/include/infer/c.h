// The C API, for C99 and for the foreign-function interfaces of other languages.
//
// A call that can fail returns NULL, or an error that the caller frees. It writes its results only
// on success. A handle that a call gives is the caller's to free, in any order, unless it is const:
// then it lasts as long as the handle that it came from. Freeing NULL does nothing. Text is UTF-8.
#ifndef INFER_C_H
#define INFER_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct infer_error infer_error;
typedef struct infer_options infer_options;
typedef struct infer_model infer_model;
typedef struct infer_port infer_port;
typedef struct infer_context infer_context;
typedef struct infer_tensor infer_tensor;

/// Such as "0.1.0".
const char* infer_version(void);

// Errors

enum {
  INFER_INVALID = 1,    ///< A file, a model, an input or an argument is wrong.
  INFER_UNSUPPORTED,    ///< The model is valid, but needs something that infer lacks.
  INFER_OUT_OF_MEMORY,  ///< The memory limit would be passed.
  INFER_CANCELLED       ///< The run was cancelled, or passed its timeout.
};

int infer_error_kind(const infer_error* error);
const char* infer_error_message(const infer_error* error);
void infer_error_free(infer_error* error);

// Tensors

/// The type of a tensor's elements. Those narrower than a byte take a whole byte.
typedef int32_t infer_dtype;
enum {
  INFER_BOOL,
  INFER_I2,
  INFER_I4,
  INFER_I8,
  INFER_I16,
  INFER_I32,
  INFER_I64,
  INFER_U2,
  INFER_U4,
  INFER_U8,
  INFER_U16,
  INFER_U32,
  INFER_U64,
  INFER_F4E2M1,
  INFER_F8E4M3,
  INFER_F8E4M3FNUZ,
  INFER_F8E5M2,
  INFER_F8E5M2FNUZ,
  INFER_F8E8M0,
  INFER_BF16,
  INFER_F16,
  INFER_F32,
  INFER_F64,
  INFER_STRING,
  INFER_SEQUENCE,  ///< A vector of tensors, called items.
  INFER_MAP,       ///< Two items: a vector of keys, and a vector of their values.
  INFER_NONE       ///< An optional value that is absent.
};

/// A view of row-major numbers, which must outlive it. `bytes` must be what the shape calls for.
infer_error* infer_tensor_borrow(infer_dtype dtype, const int64_t* shape, size_t rank,
                                 const void* data, size_t bytes, infer_tensor** tensor);
/// The same, with a copy of its own.
infer_error* infer_tensor_copy(infer_dtype dtype, const int64_t* shape, size_t rank,
                               const void* data, size_t bytes, infer_tensor** tensor);
/// Copies `count` strings. Without `lengths`, each ends at its first zero byte.
infer_error* infer_tensor_of_strings(const int64_t* shape, size_t rank, const char* const* strings,
                                     const size_t* lengths, size_t count, infer_tensor** tensor);
/// A sequence, a map or an absent value, which shares its items.
infer_error* infer_tensor_of_items(infer_dtype dtype, const infer_tensor* const* items,
                                   size_t count, infer_tensor** tensor);
void infer_tensor_free(infer_tensor* tensor);

infer_dtype infer_tensor_dtype(const infer_tensor* tensor);
size_t infer_tensor_rank(const infer_tensor* tensor);
const int64_t* infer_tensor_shape(const infer_tensor* tensor);
/// The number of elements or items.
size_t infer_tensor_size(const infer_tensor* tensor);
/// The numbers in row-major order. NULL for strings and items.
const void* infer_tensor_data(const infer_tensor* tensor);
/// NULL if there is no such string. It ends in a zero byte, and `length` may be NULL.
const char* infer_tensor_string(const infer_tensor* tensor, size_t index, size_t* length);
infer_error* infer_tensor_item(const infer_tensor* tensor, size_t index, infer_tensor** item);

// Models

infer_error* infer_options_new(infer_options** options);
/// Sets "device", "threads", "memory_limit", "cache_limit", "load_timeout" (in seconds) or
/// "external_data_folder"; or, to "true" or "false", "optimize" or "allow_tf32".
infer_error* infer_options_set(infer_options* options, const char* name, const char* value);
void infer_options_free(infer_options* options);

/// These need neither the file, the bytes nor the options afterwards. `options` may be NULL. Any
/// number of threads may use a model at once.
infer_error* infer_model_load(const char* path, const infer_options* options, infer_model** model);
infer_error* infer_model_from_bytes(const void* bytes, size_t size, const infer_options* options,
                                    infer_model** model);
void infer_model_free(infer_model* model);

/// These return NULL past the last one.
const infer_port* infer_model_input(const infer_model* model, size_t index);
const infer_port* infer_model_output(const infer_model* model, size_t index);
/// A value from the file's metadata, or NULL.
const char* infer_model_property(const infer_model* model, const char* key);

const char* infer_port_name(const infer_port* port);
infer_dtype infer_port_dtype(const infer_port* port);
/// Whether a run may leave this input out.
int infer_port_is_optional(const infer_port* port);
/// These are -1 if the model leaves them open.
int64_t infer_port_rank(const infer_port* port);
int64_t infer_port_size(const infer_port* port, size_t axis);
/// Such as "batch", or else "".
const char* infer_port_axis_name(const infer_port* port, size_t axis);

// Runs

/// The working memory for one run at a time.
infer_error* infer_context_new(const infer_model* model, infer_context** context);
void infer_context_free(infer_context* context);

/// Computes the outputs that are named, and puts a new tensor for each into `outputs`. After an
/// error the context works as before.
infer_error* infer_context_run(infer_context* context, const char* const* input_names,
                               const infer_tensor* const* inputs, size_t input_count,
                               const char* const* output_names, infer_tensor** outputs,
                               size_t output_count);

/// For each later run. Zero means none.
void infer_context_set_timeout(infer_context* context, double seconds);
/// Makes the run in progress fail. Any thread may call this.
void infer_context_cancel(infer_context* context);
/// Makes random operators repeat.
void infer_context_set_seed(infer_context* context, uint64_t seed);

/// From now on the context feeds each of these outputs back as the input at the same index. With a
/// count of zero, it finds the pairs by their usual names.
infer_error* infer_context_keep_state(infer_context* context, const char* const* outputs,
                                      const char* const* inputs, size_t count);
infer_error* infer_context_reset_state(infer_context* context);

#ifdef __cplusplus
}
#endif

#endif
