package body Work is
   protected body Counter is
      procedure Add (N : Integer) is
      begin
         Total := Total + N;
      end Add;

      entry Wait when Total > 17 is
      begin
         Total := 0;
      end Wait;
   end Counter;

   task body Helper is
      procedure Step is
      begin
         Counter.Wait;
      end Step;
   begin
      Step;
   end Helper;
end Work;
