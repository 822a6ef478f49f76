% One run in Psychtoolbox: rest and cued blocks, with a disc that grows with the feedback.
blocks = {'rest', 12; 'face', 24; 'rest', 12; 'house', 24; 'rest', 12};
KbName('UnifyKeyNames');
triggerKey = KbName('5%');

[window, screen] = Screen('OpenWindow', max(Screen('Screens')), 128);
client = BoldloopClient('127.0.0.1', 5556, @GetSecs);

endS = KbTriggerWait(triggerKey);
client.trigger(endS);
KbQueueCreate();
KbQueueStart();
for b = 1:size(blocks, 1)
  [name, durationS] = blocks{b, :};
  client.marker(name, durationS, endS);
  endS = endS + durationS;
  radius = 40;
  while GetSecs() < endS
    [~, pressedS] = KbQueueCheck();
    if pressedS(triggerKey) > 0, client.trigger(pressedS(triggerKey)); end
    value = client.feedback();
    if ~isempty(value), radius = 40 + 240 * value; end
    Screen('FillOval', window, [0 160 0], CenterRect([0 0 2 2] * radius, screen));
    DrawFormattedText(window, strrep(name, 'rest', '+'), 'center', 'center', 255);
    flipS = Screen('Flip', window);
    if ~isempty(value), client.shown(flipS); end
  end
end
KbQueueRelease();
sca;
