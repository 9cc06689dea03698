package Work is
   protected Counter is
      procedure Add (N : Integer);
      entry Wait;
   private
      Total : Integer := 0;
   end Counter;

   task type Helper;
   Limit : Integer := 17;
end Work;
