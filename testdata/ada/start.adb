with Pck;

procedure Start is
begin
   Pck.Run (3);
end Start;
