// Lends the microphone of a Nano 33 BLE Sense to kwscope. It has not run on hardware.
// Close the Serial Monitor, then:  kwscope serve --board PORT

#include <Kwscope.h>

const int GAIN_DB = 12;             // 'kwscope mic check --board PORT' shows the level.
const size_t RECEIVE_BUFFER = 256;  // The core's. USB holds back what does not fit.

KwsPdmMicrophone microphone;
KwsLink kwscope;

void setup() {
  Serial.begin(921600);
  while (!microphone.begin(16000, GAIN_DB)) {
    Serial.println("The microphone did not start.");
    delay(1000);
  }
  // To run the model on the board too, add kws_example_board() as a last argument.
  kwscope.begin("Nano 33 BLE Sense", Serial, RECEIVE_BUFFER, &microphone);
}

void loop() {
  kwscope.poll();
}
