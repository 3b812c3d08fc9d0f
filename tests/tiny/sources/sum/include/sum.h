#define SUM_SCALE 2
#ifdef __cplusplus
extern "C" {
#endif
int sum(int a, int b);
int scale(int a);
#ifdef __cplusplus
}
#endif
