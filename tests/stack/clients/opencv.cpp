// OpenCV's functions through OpenCL, beside its own code for the CPU. The argument chooses them.

#include <cstdio>
#include <functional>
#include <opencv2/imgproc.hpp>
#include <string>

extern "C" int launches;

using In = cv::InputArray;
using Out = cv::OutputArray;

struct Case {
  const char *group, *name;
  std::function<void(In, Out)> apply;
};

static std::function<void(In, Out)> conversion(int code) {
  return [code](In in, Out out) { cv::cvtColor(in, out, code); };
}

int main(int count, char **words) {
  const Case cases[] = {
      {"filters", "grey", conversion(cv::COLOR_BGR2GRAY)},
      {"filters", "blur", [](In in, Out out) { cv::blur(in, out, {3, 3}); }},
      {"filters", "resize", [](In in, Out out) { cv::resize(in, out, {50, 30}); }},
      {"filters", "erode", [](In in, Out out) { cv::erode(in, out, cv::Mat()); }},
      {"hsv", "to HSV", conversion(cv::COLOR_BGR2HSV)},
      {"hsv", "from HSV", conversion(cv::COLOR_HSV2BGR)},
      {"hsv", "from HLS", conversion(cv::COLOR_HLS2BGR)},
  };
  cv::Mat picture(48, 64, CV_8UC3);
  // Below 180, the first channel is a valid hue.
  cv::randu(picture, cv::Scalar::all(0), cv::Scalar(180, 256, 256));
  cv::UMat uploaded;
  picture.copyTo(uploaded);

  int right = 0, wrong = 0;
  for (const Case &it : cases) {
    if (count != 2 || std::string(words[1]) != it.group)
      continue;
    cv::Mat expected;
    cv::UMat result;
    it.apply(picture, expected);
    launches = 0;
    it.apply(uploaded, result);
    int launched = launches;
    // The two round differently.
    double distance = cv::norm(expected, result.getMat(cv::ACCESS_READ), cv::NORM_INF);
    std::printf("%s: %d kernels, off by %g\n", it.name, launched, distance);
    (launched && distance <= 1 ? right : wrong)++;
  }
  return wrong || !right;
}
