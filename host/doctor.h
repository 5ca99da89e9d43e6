/* How `tutti doctor` asks the component in its process what it has found. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* `fix` is empty unless the finding is a problem. */
typedef void tutti_note_finding(void* reader, const char* topic, const char* finding, const char* fix);

/* The component exports this. It needs MPI_Init. */
__attribute__((visibility("default"))) void tutti_diagnose(tutti_note_finding* note, void* reader);
/* In the engine. */
void tutti_diagnose_job(tutti_note_finding* note, void* reader);

#ifdef __cplusplus
}
#endif
