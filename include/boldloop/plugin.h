/* The whole interface for a site's own source, preprocessing stage or sink. It is plain C, so any
 * compiler will do, and a plugin links against nothing. No exception may leave a callback. */
#ifndef BOLDLOOP_PLUGIN_H
#define BOLDLOOP_PLUGIN_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  int size[3];            /* The first axis runs fastest. */
  double to_world_mm[12]; /* Voxel index to RAS+: the top three rows of the affine, row by row. */
  float* voxels;
} BoldloopVolume;

/* What a source may call, from its own thread. Everything passed in is copied. */
typedef struct BoldloopHost {
  /* `index` counts from 0. A new `run_id` begins a new run; keep patients' details out of it. */
  void (*volume)(struct BoldloopHost* host, const char* run_id, int index, double tr_s,
                 const BoldloopVolume* volume);
  void (*run_end)(struct BoldloopHost* host, const char* run_id);
  int (*is_stopping)(struct BoldloopHost* host);
} BoldloopHost;

/* Each part is optional: leave its name null. Each `open` returns the state that the other calls
 * get, or null to refuse. */
typedef struct {
  /* Chosen by a URL that begins "<name>:". `run` has a thread to itself, and must return soon
   * after is_stopping() turns true. */
  struct {
    const char* name;
    void* (*open)(const char* url);
    void (*run)(void* state, BoldloopHost* host);
    void (*close)(void* state);
  } source;

  /* Chosen by preprocess.site_stages. Training opens one for each run, on several threads. It must
   * give the same result for the same volumes. `process` changes the voxels in place, and returns
   * 0 to reject the volume. */
  struct {
    const char* name;
    void* (*open)(const char* options);
    void (*begin_run)(void* state);
    int (*process)(void* state, BoldloopVolume* volume);
    void (*close)(void* state);
  } stage;

  /* Chosen by URL too. `publish` gets each message as `boldloop listen` prints it. It runs between
   * volumes on the daemon's one thread, so it must not wait. */
  struct {
    const char* name;
    void* (*open)(const char* url);
    void (*publish)(void* state, const char* json);
    void (*close)(void* state);
  } sink;
} BoldloopPlugin;

/* The one function that a plugin exports. An incompatible change would get a new name. */
const BoldloopPlugin* boldloop_plugin_v1(void);

#ifdef __cplusplus
}
#endif

#endif
